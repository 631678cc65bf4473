"""Commands that make cargo-nextest and Maven write JUnit XML to `{junit}`, and keep their exit status."""

_NEXTEST = """\
printf '[profile.patchseal.junit]\\npath = "%s"\\n' "$0" >"$0.toml"
exec cargo nextest run --workspace --no-fail-fast --profile patchseal --tool-config-file "patchseal:$0.toml"
"""
_MAVEN = """\
reports='*/target/surefire-reports/TEST-*.xml'
find . -path "$reports" -exec rm {{}} +
{program} --batch-mode --fail-at-end test
status=$?
mkdir "$0" && find . -path "$reports" | tar cf - -T - | tar xf - -C "$0"
exit $status
"""

NEXTEST = ("sh", "-c", _NEXTEST, "{junit}")


def maven(program: str) -> tuple[str, ...]:
    return ("sh", "-c", _MAVEN.format(program=program), "{junit}")
