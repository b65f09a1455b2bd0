/* sqlite_driver ROUNDS: runs the SQLite load and prints a checksum. With 0, it goes on for ever. */
#include <stdio.h>

#include "meter.h"
#include "sqlite_load.h"

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0, sum = 0;
	volatile struct gauge *gauge = meter_open();
	struct sqlite_load load;

	sqlite_load_open(&load);
	gauge_start(gauge);
	for (long round = 0; !rounds || round < rounds; round++) {
		sum += sqlite_load_round(&load, round);
		gauge_end_round(gauge);
	}
	for (size_t i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(load.prepared[i]);
	printf("%ld\n", sum);
	return sqlite3_close(load.database);
}
