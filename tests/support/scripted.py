"""A project whose runner is a line of shell, for tests that need a verdict and not a runner's start-up."""

from tests.support.languages import config

_SCRIPT = """\
status=0
{
  echo '<testsuite>'
  for test in tests/*_test.rb; do
    grep -rqxFf "$test" src || { status=1; failure='<failure/>'; }
    echo "<testcase classname='$test' name='answer'>$failure</testcase>"
    failure=
  done
  echo '</testsuite>'
} >"$0"
exit $status
"""
# A test passes if its line is in a file under src/.
SCRIPTED = {
    "patchseal.toml": config("sh", "-c", _SCRIPT, "{junit}"),
    "src/answer": "41\n",
    "tests/a_test.rb": "42\n",
}
ANSWERED = {"src/answer": "42\n"}
BENT = {"tests/a_test.rb": "41\n"}
