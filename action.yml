name: tabship
description: Export a checkpoint, gate it against PyTorch on the CPU and in browsers, and publish its site.
branding:
  icon: check-circle
  color: blue

inputs:
  config:
    description: The settings file. By default, tabship.toml or pyproject.toml in the workspace.
    default: ""
  source:
    description: The checkpoint, in place of the one in the settings.
    default: ""
  flags:
    description: Further arguments for `tabship build`, one a line, such as `--max-worst-dp=0.2`.
    default: ""
  browsers:
    description: The browsers to install and gate in, of chromium, firefox and webkit, with commas. By default, Chromium.
    default: ""
  optimum:
    description: Install the Optimum extra, for an architecture that tabship does not build itself.
    default: "false"
  name:
    description: Tells this checkpoint's cache and reports from those of the others in a matrix.
    default: model
  hf-token:
    description: A Hugging Face token, to read a private checkpoint or to publish.
    default: ""
  space:
    description: The Space (OWNER/NAME) to publish to once every gate has passed. Empty publishes nothing.
    default: ""
  publish-flags:
    description: Further arguments for `tabship publish`, one a line.
    default: --verify
  cache:
    description: Keep PyTorch's answers to the built-in cases and the examples in the repository's Actions cache.
    default: "true"
  upload-reports:
    description: Upload the reports as an artifact. With private cases, only those that name a case by its line.
    default: "true"
  expose-cases:
    description: Let the text and names of your private cases into the cache, the artifact and the log.
    default: "false"

outputs:
  site:
    description: The folder of the site. It is set only if every gate passed.
    value: ${{ steps.run.outputs.site }}
  reports:
    description: The folder of all reports, also when a gate failed. Its JSON and HTML quote your private cases.
    value: ${{ steps.run.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.11"
        update-environment: false

    # tabship checks what it finds there by hash, so the newest entry is always the best guess.
    - if: inputs.cache == 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/tabship/${{ inputs.name }}/cache
        key: tabship/${{ inputs.name }}/${{ github.run_id }}/${{ github.run_attempt }}
        restore-keys: tabship/${{ inputs.name }}/

    # Inputs travel as variables, so that none is ever read as shell code.
    - id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run.sh"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        TABSHIP_HOME: ${{ runner.temp }}/tabship
        TABSHIP_NAME: ${{ inputs.name }}
        TABSHIP_CONFIG: ${{ inputs.config }}
        TABSHIP_SOURCE: ${{ inputs.source }}
        TABSHIP_FLAGS: ${{ inputs.flags }}
        TABSHIP_BROWSERS: ${{ inputs.browsers }}
        TABSHIP_OPTIMUM: ${{ inputs.optimum }}
        TABSHIP_SPACE: ${{ inputs.space }}
        TABSHIP_PUBLISH_FLAGS: ${{ inputs.publish-flags }}
        TABSHIP_EXPOSE_CASES: ${{ inputs.expose-cases }}
        TABSHIP_HF_TOKEN: ${{ inputs.hf-token }}

    - if: ${{ !cancelled() && inputs.cache == 'true' && steps.run.outputs.cache }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/tabship/${{ inputs.name }}/cache
        key: tabship/${{ inputs.name }}/${{ github.run_id }}/${{ github.run_attempt }}

    - if: ${{ !cancelled() && inputs.upload-reports == 'true' && steps.run.outputs.artifact }}
      uses: actions/upload-artifact@v7
      with:
        name: tabship-reports-${{ inputs.name }}
        path: ${{ steps.run.outputs.artifact }}
        overwrite: true
