name: Install ztrial
description: Downloads a release of ztrial, checks its checksum, and puts it on the PATH
inputs:
  version:
    description: >-
      The release's tag, such as v1.2.3, or `latest`. By default it is the tag that the action is
      used at. At a branch or a commit, it must be given.
  url:
    description: Where the release's files are, if not among the releases of the action's repository
runs:
  using: composite
  steps:
    - shell: bash
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases
        VERSION: ${{ inputs.version || github.action_ref }}
        URL: ${{ inputs.url }}
      run: |
        if [ -n "$URL" ]; then
          release=$URL
        elif [ "$VERSION" = latest ]; then
          release=$RELEASES/latest/download
        else
          release=$RELEASES/download/$VERSION
        fi
        sh "$GITHUB_ACTION_PATH/install.sh" "$release" "$RUNNER_TEMP/ztrial"
        echo "$RUNNER_TEMP/ztrial/bin" >> "$GITHUB_PATH"
