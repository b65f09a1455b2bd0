/*
 * html_page: one file that holds a page's markup, styles, scripts and data, and may load nothing.
 *
 * Text from a target goes only into the data, by json_put_script_string().
 */
#pragma once

#include <stdio.h>

/* Defines @name as the text of some HTML_FILE()s, one after the other. */
#define HTML_ASSET(name, files)                                                                    \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" files    \
		".byte 0\n.popsection");                                                           \
	extern const char(name)[]

/* The Makefile rebuilds html*.c when one of these changes. */
#define HTML_FILE(path) ".incbin \"user/web/" path "\"\n"

/* What a page adds to web/common. */
struct html_page {
	const char *style, *body, *script;
};

void html_page_begin(const struct html_page *page, FILE *stream);

/* Between these goes one JSON value, which a script gets from readData(@name). */
void html_data_begin(const char *name, FILE *stream);
void html_data_end(FILE *stream);

void html_page_end(const struct html_page *page, FILE *stream);

/* Writes @before as it is, then @text as a string of the data. */
void html_put_string(const char *before, const char *text, FILE *stream);
