/* stand_in: sections for a file that has lost its section table, which the loader never reads. */
#pragma once

#include <gelf.h>

#include "binary/binary.h"

/* Whether the sections put the unwind table where the program itself looks for it. */
bool stand_in_is_needless(const struct binary *binary);

/* An ELF image with the unwind table and the notes. Free *@ret_image after the result. */
Elf *stand_in_open(const struct binary *binary, char **ret_image);
