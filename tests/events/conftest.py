from tests.input.transports import pytest_generate_tests, reader, thorough_reader  # noqa: F401
