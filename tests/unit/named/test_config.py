"""What the log says of a change to named's configuration."""

from designate_bind.named import config, rendering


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


def test_an_operators_own_text_is_not_quoted():
    name = rendering.EXTRA_FILES[1]
    changed = config.describe_change({name: "acl a { };"}, {name: 'key a { secret "x"; };'})
    assert changed == f"{name} is new"
