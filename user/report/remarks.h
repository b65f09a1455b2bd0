/* remarks: sentences on a whole profile, which every format and the summary show. */
#pragma once

#include "report/table.h"

/* They are not yet made printable. The caller frees them with string_array_free(). */
string_array remarks_of(const struct table *table);
