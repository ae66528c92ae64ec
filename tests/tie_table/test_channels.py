import re

from hypothesis import example, given
from hypothesis import strategies as st

from tiewise.tie_table.channels import channel_suffixes
from tiewise.tie_table.columns import channel_features, channel_of


def test_ordinary_names_stay_readable():
    found = channel_suffixes(["sms", "voice call", "téléphone", "e-mail", "2"])
    assert found == ("sms", "voice_call", "telephone", "e_mail", "2")


def test_a_name_does_not_depend_on_unlike_channels():
    assert channel_suffixes(["call", "звонок", "смс"])[2] == channel_suffixes(["sms", "смс"])[1]


@given(st.lists(st.text(min_size=1), min_size=2, max_size=8, unique=True))
@example(["a b", "a-b", "a_b", "+", "-", "x" * 40 + "1", "x" * 40 + "2"])
def test_any_names_give_safe_and_distinct_columns(names):
    suffixes = channel_suffixes(names)
    assert len(set(suffixes)) == len(names)
    for suffix in suffixes:
        for feature in channel_features(suffix):
            assert re.fullmatch("[a-z0-9_]{1,50}", feature.name)
            assert channel_of(feature.name) == suffix
