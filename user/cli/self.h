/* self: settings of the fprofbpf process itself. A launched command inherits none of them. */
#pragma once

/* Makes a write fail with an error where @signal would have ended the process. */
void self_survive(int signal);

/* Keeps a closed stdin, stdout or stderr from being reused for a file that messages would spoil. */
void self_reserve_standard_fds(void);
