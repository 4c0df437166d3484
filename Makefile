export LAB_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/designate-bind
export PATH := $(LAB_CACHE)/tools/bin:$(PATH)

CHARM := dist/designate-bind.charm
SOURCES := $(wildcard *.yaml) pyproject.toml uv.lock dispatch tools/pack \
	$(shell find src lib -name __pycache__ -prune -o -print)

.NOTPARALLEL:
.PHONY: charm demo test test-full test-juju test-vm bench soak simulate format tools lab

charm: lab $(CHARM)

demo: charm
	@tools/demo

test: LAB_TESTS := -m "not full"
test test-full: tools
	tox run -e lint,static,unit
ifeq ($(shell id -u),0)
	$(MAKE) charm
	tox run -e lab -- $(LAB_TESTS)
else
	@echo "Left out: packing the charm and the lab tests. They need root: sudo make $@"
endif

test-juju: ONLY := -m "not full and not standin"
test-juju:
	@test -n "$(LAB_JUJU)" || { echo "Set LAB_JUJU to a folder with Juju's programs:" \
		"see docs/development/testing.md" >&2; exit 1; }
	$(MAKE) charm
	tox run -e lab -- $(ONLY)

test-vm: ONLY := tests/vm \
	tests/integration/network/test_lossless.py::test_an_address_that_has_left_does_not_come_back_with_networkd[debian@12]
test-vm: charm
	LAB_HOSTS=vm tests/lab/bin/lab setup
	tox run -e vm -- $(ONLY)

bench: charm
	tox run -e bench -- $(ONLY)

soak: charm
	tox run -e soak -- $(SOAK)

simulate: tools
	tox run -e simulate -- $(HISTORIES)

format: tools
	tox run -e format

tools:
	@tools/bootstrap

lab:
	@tests/lab/bin/lab setup

$(CHARM): $(SOURCES) | tools
	@tools/pack $@
