import pytest

from patchseal.model.errors import InputError
from patchseal.runners.go.command import Command


@pytest.mark.parametrize(
    ("line", "rebuilt"),
    [
        ("go test", "go test -json"),
        ("go test ./... -race", "go test -race -json ./..."),
        (
            "go test -coverpkg ./... -coverprofile ./c.out m/tax",
            "go test -coverpkg ./... -coverprofile ./c.out -json m/tax",
        ),
        ("./with-db.sh go test -tags=db . -args -v x", "./with-db.sh go test -tags=db -json . -args -v x"),
    ],
)
def test_our_options_go_between_the_users_and_the_packages(line, rebuilt):
    command = Command.of(line.split())

    assert command.words(["-json"], command.patterns) == rebuilt.split()


def test_another_command_is_refused():
    with pytest.raises(InputError, match="must be a `go test`"):
        Command.of(["make", "test"])
