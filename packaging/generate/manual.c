#include "generate.h"

/* Keeps roff from taking text for a request, and from turning what is typed into typography. */
static void print_escaped(const char *text)
{
	for (const char *next = text; *next; next++) {
		if (*next == '.' && (next == text || next[-1] == '\n'))
			fputs("\\&", stdout);
		if (*next == '-')
			fputs("\\-", stdout);
		else if (*next == '\'')
			fputs("\\(aq", stdout);
		else if (*next == '\\')
			fputs("\\e", stdout);
		else
			putchar(*next);
	}
}

static void print_synopsis(void)
{
	puts(".SH SYNOPSIS\n.nf");
	for (size_t i = 0; i < COMMAND_COUNT; i++)
		print_escaped(command_table[i].usage);
	puts(".fi");
}

static void print_description(void)
{
	puts(".SH DESCRIPTION");
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		if (i != COMMAND_RUN)
			printf(".TP\n.B %s\n", command_table[i].name);
		print_escaped(command_table[i].description);
	}
}

static void print_commands_that_take(const struct option_syntax *option)
{
	const char *separator = ".br\nFor: ";

	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		if (!(option->commands & FOR(i)))
			continue;
		printf("%s%s", separator,
		       i == COMMAND_RUN ? "no subcommand" : command_table[i].name);
		separator = ", ";
	}
	puts(option->repeatable ? ". Repeatable." : ".");
}

static void print_option(const struct option_syntax *option)
{
	fputs(".TP\n\\fB", stdout);
	if (option->letter)
		printf("\\-%c, ", option->letter);
	fputs("\\-\\-", stdout);
	print_escaped(option->name);
	printf("\\fR \\fI%s\\fR\n", option->value ?: "");
	print_escaped(option->help);
	putchar('\n');
	print_commands_that_take(option);
}

static void print_formats(void)
{
	puts(".SH FORMATS\nWithout \\fB\\-\\-format\\fR, the ending of \\fB\\-\\-dest\\fR chooses "
	     "one.");
	for (size_t i = 0; i < ARRAY_SIZE(report_formats); i++) {
		const struct format_traits *format = &report_formats[i];

		printf(".TP\n\\fB%s\\fR", format->name);
		for (size_t j = 0; j < ARRAY_SIZE(format->endings) && format->endings[j]; j++) {
			fputs(j ? ", " : " (", stdout);
			print_escaped(format->endings[j]);
		}
		puts(")");
		print_escaped(format->summary);
		putchar('\n');
	}
}

void print_manual(void)
{
	print_synopsis();
	print_description();
	puts(".SH OPTIONS");
	for (const struct option_syntax *option = option_table; option->name; option++)
		print_option(option);
	print_formats();
	puts(".SH EXAMPLES\n.nf");
	for (size_t i = 0; i < COMMAND_COUNT; i++)
		print_escaped(command_table[i].examples);
	puts(".fi");
}
