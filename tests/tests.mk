# Tests, benchmarks and linters. Included by the top Makefile.

# tests/unit/FOLDER/NAME_test.c is one cmocka program. It links the folders of user/ that FOLDER
# may use, so a dependency against the flow of data fails to link.
USES_base := base
USES_binary := binary base
USES_trace := trace base
USES_profile := profile $(USES_trace)
USES_report := report $(USES_profile)
USES_capture := capture binary $(USES_trace)
USES_cli := cli capture binary $(USES_report)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/unit/*.c))

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) -Itests/unit $(SANITIZE) -MD -MP -c -o $@ $<

define unit_test_rules
$(BUILD)/sanitized/$(1).a: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard user/$(1)/*.c))
	rm -f $$@ && $(AR) rcs $$@ $$^

$(BUILD)/tests/unit/$(1)/%_test: $(BUILD)/sanitized/tests/unit/$(1)/%_test.o $(UNIT_SUPPORT) \
		$(patsubst %.c,$(BUILD)/sanitized/%.o,$(filter-out %_test.c,$(wildcard tests/unit/$(1)/*.c))) \
		$(USES_$(1):%=$(BUILD)/sanitized/%.a)
	@mkdir -p $$(@D)
	$(CC) $(SANITIZE) -o $$@ $$^ $(LIBS) -lcmocka
endef
$(foreach folder,$(notdir $(wildcard user/*)),$(eval $(call unit_test_rules,$(folder))))
