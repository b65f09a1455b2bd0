/* How closely a function is watched. Each level costs more than the one before. */
#pragma once

enum level {
	LEVEL_NONE,
	LEVEL_ESTIMATED, /* an entry probe, in short windows */
	LEVEL_COUNTED,	 /* an entry probe, all the time */
	LEVEL_TRACED,	 /* entry and return, all the time */
};
