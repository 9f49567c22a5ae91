"""A service must find the same folders, and reach the hub the same way, as the shell that described it."""

import plistlib

SHELL = {"SSH_AUTH_SOCK": "/run/user/1/agent", "https_proxy": "http://127.0.0.1:1", "XDG_CONFIG_HOME": "/my/config"}


def service(agent, manager, variables):
    return agent.aim("mail", "daemon", "service", "--manager", manager, env=variables)


def test_the_entry_carries_the_agent_the_proxy_and_the_folders(backend):
    assert (
        SHELL.items() <= plistlib.loads(service(backend, "launchd", SHELL).out.encode())["EnvironmentVariables"].items()
    )
    unit = service(backend, "systemd", SHELL).out
    assert all(f'Environment="{name}={value}"' in unit for name, value in SHELL.items())


def test_what_cannot_be_carried_is_named(backend):
    assert all(name in service(backend, "task-scheduler", SHELL).err for name in SHELL)
    passing = {"https_proxy": "me:hunter2@127.0.0.1:1", "SSH_AUTH_SOCK": "/tmp/ssh-Ab1/agent.7", "AIM_ASKPASS": "1"}
    result = service(backend, "systemd", passing)
    assert "hunter2" not in result.out + result.err
    assert all(words in result.err for words in ("https_proxy holds a credential", "only for this login", "askpass"))
