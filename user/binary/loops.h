/* loops: whether an instruction can run more than once in a call. */
#pragma once

#include "binary/body.h"

/* Yes where in doubt: at an indirect jump with @unknown_targets, or after a long search. */
bool loops_may_repeat(const struct body *body, const struct insn *insn, bool unknown_targets);
