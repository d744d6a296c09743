# Installing, and the Debian package. GNUmakefile includes this.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SHARE := $(PREFIX)/share
DOCDIR := $(SHARE)/doc/procstat
VERSION := $(shell sed -n 's/.*PROCSTAT_VERSION "\(.*\)"/\1/p' src/util/version.h)
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(SHARE)/zsh/site-functions

# SOURCE:DESTINATION, for all but the program and the units
DATA := $(BUILD)/procstat.1:$(SHARE)/man/man1/procstat.1 \
	$(BUILD)/completion.bash:$(SHARE)/bash-completion/completions/procstat \
	$(BUILD)/completion.zsh:$(ZSHDIR)/_procstat \
	$(foreach page,README.md CHANGELOG.md $(wildcard docs/*),$(page):$(DOCDIR)/$(page))

UNITS := packaging/procstat@.service.in $(BUILD)/procstat.service.in

.PHONY: install uninstall deb

all: $(BUILD)/procstat.1 $(BUILD)/completion.bash $(BUILD)/completion.zsh $(UNITS)

$(BUILD)/procstat.1: packaging/procstat.1.in packaging/manual.awk $(wildcard docs/*.md) src/util/version.h
	@mkdir -p $(@D)
	@awk -v version=$(VERSION) -f packaging/manual.awk $< >$@

# It reads the views' descriptors and calls none of their functions. So what those call is left
# unresolved, and a cross build needs no library for this machine.
$(BUILD)/list-options: packaging/list-options.c src/cli/table.c src/cli/views.c \
		src/records/record.c $(wildcard src/views/*.c src/*/*.h) | prerequisites
	@mkdir -p $(@D)
	@$(NATIVE_CC) $(LANGUAGE) -fno-pie -no-pie -Wl,--unresolved-symbols=ignore-all -o $@ $(filter %.c,$^)

$(BUILD)/completion.%: packaging/completion.% $(BUILD)/list-options
	@$(BUILD)/list-options $* >$@.options
	@sed '/# From the option table:/r $@.options' $< >$@

# The unit for the whole machine is the template, with its target filled in.
$(BUILD)/procstat.service.in: packaging/procstat@.service.in
	@mkdir -p $(@D)
	@sed -E 's/procstat@(%i|nginx)/procstat/g; s/TARGET=%i/TARGET=--all/; s/of %i/of the machine/; s/%i/whole-machine/g' $< >$@

install: all
	install -D $(BUILD)/procstat '$(DESTDIR)$(BINDIR)/procstat'
	@for pair in $(DATA); do install -D -m 644 "$${pair%%:*}" '$(DESTDIR)'"$${pair#*:}" || exit; done
	@for unit in $(UNITS); do sed 's|@BINDIR@|$(BINDIR)|' $$unit | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(UNITDIR)/'$$(basename $$unit .in) || exit; done

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/procstat' '$(DESTDIR)$(UNITDIR)/procstat@.service' \
		'$(DESTDIR)$(UNITDIR)/procstat.service'
	@for pair in $(DATA); do rm -f '$(DESTDIR)'"$${pair#*:}" || exit; done
	@rmdir '$(DESTDIR)$(DOCDIR)/docs' '$(DESTDIR)$(DOCDIR)' 2>/dev/null || true

deb: all
	@$(PACKAGES) check deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/procstat PREFIX=/usr \
		UNITDIR=/lib/systemd/system ZSHDIR=/usr/share/zsh/vendor-completions
	@packaging/deb.sh $(BUILD)/deb $(VERSION)
