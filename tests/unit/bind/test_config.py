"""What the log says of a change to named's configuration."""

from designate_bind.bind import config


def test_the_new_line_is_quoted_and_no_key_is():
    earlier = {
        "named.conf.options": 'options {\n    recursion no;\n};\nkey a { secret "theirs"; };\n',
        "rndc.key": 'key b {\n secret "old"; };',
        "named.conf": "same",
    }
    rendered = earlier | {
        "named.conf.options": "options {\n    recursion yes;\n};\n",
        "rndc.key": 'key b {\n secret "new"; };',
    }
    assert config.describe_change(earlier, rendered) == (
        "named.conf.options now has `recursion yes;`; rndc.key is new"
    )
