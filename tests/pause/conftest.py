from tests.people.conftest import cheap_passphrases_and_no_terminal, lead  # noqa: F401
from tests.release.conftest import release  # noqa: F401
