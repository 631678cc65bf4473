name: patchseal
description: Judge a pull request by running the tests it was given on its code, and certify it on hold-outs.
branding:
  icon: lock
  color: gray-dark

inputs:
  base:
    description: The ref whose merge base is the baseline. Default, the start of the pull request, merge group or push.
    default: ""
  task:
    description: The kind of work, one of fix, change, refactor and tests. The default is the policy's, or else change.
    default: ""
  holdouts:
    description: A folder or manifest outside the judged checkout. With it, the action certifies.
    default: ""
  bundle:
    description: What the model saw, one file or folder a line. Without it, certifying raises bundle-incomplete.
    default: ""
  expect-seal:
    description: The digest that `patchseal seal` printed before the work began.
    default: ""
  working-directory:
    description: The project's folder in the judged checkout.
    default: "."
  python:
    description: A Python 3.11 or later for patchseal itself. Default, one that the action sets up off PATH.
    default: ""

outputs:
  verdict:
    description: hold-for-human or blocked. Empty if patchseal could not judge.
    value: ${{ steps.judge.outputs.verdict }}
  json:
    description: The path of the verdict as JSON.
    value: ${{ steps.judge.outputs.json }}
  markdown:
    description: The path of the verdict as Markdown.
    value: ${{ steps.judge.outputs.markdown }}
  sarif:
    description: The path of the verdict as SARIF.
    value: ${{ steps.judge.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        # The project's tests must go on finding the project's Python.
        update-environment: false

    - id: install
      name: Install patchseal
      shell: bash
      env:
        OWN_PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        PROJECT: ${{ inputs.working-directory }}
      run: |
        source=$(cd "$GITHUB_ACTION_PATH" && pwd -P)
        if ! judged=$(git -C "$PROJECT" rev-parse --show-toplevel); then
          echo "::error title=patchseal::working-directory is not in a git checkout. Run actions/checkout first."
          exit 2
        fi
        if [[ "$source/" == "$judged/"* ]]; then
          echo "::error title=patchseal::The action lies in the checkout that it would judge. Use it from its own repository."
          exit 2
        fi
        # Python looks for modules in the current folder, where the patch could have put a pip or venv.
        folder=$(mktemp -d "$RUNNER_TEMP/patchseal.XXXXXX")
        cd "$folder"
        "$OWN_PYTHON" -I -m venv venv
        venv/bin/python -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$source/constraints.txt" "$source"
        echo "folder=$folder" >>"$GITHUB_OUTPUT"

    - id: judge
      name: Judge the patch
      shell: bash
      env:
        # Tested code inherits no variable whose name begins with PATCHSEAL_.
        PATCHSEAL_ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        PATCHSEAL_ACTION_PROJECT: ${{ inputs.working-directory }}
        PATCHSEAL_ACTION_BASE: ${{ inputs.base || github.event.merge_group.base_sha || format('refs/remotes/origin/{0}', github.base_ref || github.event.repository.default_branch) }}
        PATCHSEAL_ACTION_NAMED_BASE: ${{ inputs.base }}
        PATCHSEAL_ACTION_EVENT: ${{ github.event_name }}
        PATCHSEAL_ACTION_REF: ${{ github.ref }}
        PATCHSEAL_ACTION_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        PATCHSEAL_ACTION_BEFORE: ${{ github.event.before }}
        PATCHSEAL_ACTION_TASK: ${{ inputs.task }}
        PATCHSEAL_ACTION_HOLDOUTS: ${{ inputs.holdouts }}
        PATCHSEAL_ACTION_BUNDLE: ${{ inputs.bundle }}
        PATCHSEAL_ACTION_SEAL: ${{ inputs.expect-seal }}
      run: |
        folder=$PATCHSEAL_ACTION_FOLDER
        export PATCHSEAL_HOME=${PATCHSEAL_HOME:-$folder/state}
        patchseal() {
          env -u GITHUB_OUTPUT -u GITHUB_ENV -u GITHUB_PATH -u GITHUB_STATE \
            "$folder/venv/bin/python" -I -m patchseal "$@"
        }
        absolute() { if [[ $1 == /* ]]; then echo "$1"; else echo "$GITHUB_WORKSPACE/$1"; fi; }
        cd -- "$PATCHSEAL_ACTION_PROJECT"

        words=(check)
        if [[ -n $PATCHSEAL_ACTION_HOLDOUTS ]]; then
          # Its warnings name sealed files, and an agent may read this log.
          patchseal seal "$(absolute "$PATCHSEAL_ACTION_HOLDOUTS")" --no-trial >/dev/null
          words=(certify)
          while read -r path; do
            [[ -z $path ]] || words+=("--bundle=$(absolute "$path")")
          done <<<"$PATCHSEAL_ACTION_BUNDLE"
          [[ ${#words[@]} -gt 1 ]] || words+=(--no-bundle)
          [[ -z $PATCHSEAL_ACTION_SEAL ]] || words+=("--expect-seal=$PATCHSEAL_ACTION_SEAL")
        elif [[ -n $PATCHSEAL_ACTION_BUNDLE$PATCHSEAL_ACTION_SEAL ]]; then
          echo "::error title=patchseal::bundle and expect-seal need holdouts, which is empty."
          exit 2
        fi
        base=$PATCHSEAL_ACTION_BASE
        # After a push to the default branch, that branch already holds the work. A first push has only zeros.
        if [[ -z $PATCHSEAL_ACTION_NAMED_BASE && $PATCHSEAL_ACTION_EVENT == push && $PATCHSEAL_ACTION_BEFORE == *[!0]* &&
              $PATCHSEAL_ACTION_REF == "refs/heads/$PATCHSEAL_ACTION_DEFAULT_BRANCH" ]]; then
          base=$PATCHSEAL_ACTION_BEFORE
        fi
        words+=("--base=$base" --format=github)
        [[ -z $PATCHSEAL_ACTION_TASK ]] || words+=("--task=$PATCHSEAL_ACTION_TASK")
        for format in json markdown sarif; do
          words+=("--save=$format=$folder/verdict.$format")
        done

        status=0
        patchseal "${words[@]}" || status=$?
        case $status in
          0) echo verdict=hold-for-human >>"$GITHUB_OUTPUT" ;;
          1) echo verdict=blocked >>"$GITHUB_OUTPUT" ;;
          *)
            echo "::error title=patchseal::Could not judge. The step's log says why."
            exit "$status"
            ;;
        esac
        for format in json markdown sarif; do
          echo "$format=$folder/verdict.$format" >>"$GITHUB_OUTPUT"
        done
        exit "$status"
