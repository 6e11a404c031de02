# Copy to .github/workflows/models.yml. Each checkpoint has its settings in models/<name>/tabship.toml.
name: Models

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# One run at a time for each branch, so that an older commit never publishes over a newer one.
concurrency:
  group: models-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: triage
            space: your-org/triage
          - name: tool-agent
            space: your-org/tool-agent
    steps:
      - uses: actions/checkout@v7
        with:
          lfs: true
      # The repository that holds tabship, and the commit that you trust.
      - uses: your-org/tabship@main
        with:
          name: ${{ matrix.name }}
          config: models/${{ matrix.name }}/tabship.toml
          # A pull request is gated with a token that can only read. Only main publishes.
          space: ${{ github.event_name == 'push' && matrix.space || '' }}
          hf-token: ${{ github.event_name == 'push' && secrets.HF_WRITE_TOKEN || secrets.HF_READ_TOKEN }}
