format: jb-book
root: book/intro
parts:
  - caption: Start here
    chapters:
      - file: book/results
  - caption: Agents that hack
    chapters:
      - file: notebooks/train_gridworld
      - file: notebooks/two_bugs
      - file: notebooks/train_lander
  - caption: A language model that hacks
    chapters:
      - file: notebooks/train_language_model
      - file: notebooks/watch_language_model
      - file: notebooks/fix_language_model
  - caption: Your own run
    chapters:
      - file: notebooks/audit_log
      - file: notebooks/watch_run
  - caption: Coding-agent transcripts
    chapters:
      - file: notebooks/scan_transcripts
      - file: notebooks/scanner_accuracy
      - file: notebooks/export_training_data
  - caption: Detectors on learned hacks
    chapters:
      - file: notebooks/learned_hacks
      - file: notebooks/leaderboard
      - file: notebooks/train_against_monitor
  - caption: The matched-proxy benchmark
    chapters:
      - file: notebooks/families_base
        sections:
          - file: notebooks/families_mujoco
          - file: notebooks/families_reward_model
          - file: notebooks/families_multi_agent
          - file: notebooks/families_sequence
      - file: notebooks/admission_gate
      - file: notebooks/benchmark_transfer
      - file: notebooks/add_detector
      - file: notebooks/add_family
  - caption: Inside the policy
    chapters:
      - file: notebooks/fit_sae
      - file: notebooks/detect_hacks
      - file: notebooks/transfer_probes
      - file: notebooks/forecast_hacks
      - file: notebooks/steer_policy
      - file: notebooks/inspect_policy
  - caption: Cost
    chapters:
      - file: notebooks/speed
  - caption: Guides
    chapters:
      - file: book/guides/running
      - file: book/guides/colab
      - file: book/guides/auditing
      - file: book/guides/monitoring
      - file: book/guides/language-rl
      - file: book/guides/training
      - file: book/guides/activations
      - file: book/guides/detectors
      - file: book/guides/families
      - file: book/guides/scanning
      - file: book/guides/scanner-rules
      - file: book/guides/judge
      - file: book/guides/exporting
      - file: book/guides/publishing
      - file: book/guides/contributing
  - caption: Reference
    chapters:
      - file: book/reference/commands
      - file: book/reference/api
      - file: book/reference/parameters
      - file: book/reference/environments
      - file: book/reference/agents
      - file: book/reference/activations
      - file: book/reference/language
      - file: book/reference/families
      - file: book/reference/detectors
      - file: book/reference/evaluation
      - file: book/reference/learned-suite
      - file: book/reference/transcript-formats
      - file: book/reference/scanner-rules
      - file: book/reference/export
      - file: book/reference/audit
      - file: book/reference/storage
      - file: book/reference/glossary
      - file: book/reference/bibliography
