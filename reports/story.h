/* Findings and rates as plain text: for the terminal, and for the bodies of other formats. */
#pragma once

#include "reports/model.h"

struct page {
    GString *text; /* always printable */
    bool colour, verbose;
};

/* Parameters of a terminal's "select graphic rendition". */
#define INK_NONE NULL
#define INK_BOLD "1"
#define INK_DIM "2"
#define INK_RED "1;31"
#define INK_GREEN "1;32"
#define INK_YELLOW "1;33"
#define INK_CYAN "36"

/* Appends `text` made harmless, and pads it to `width`. Returns the columns that it took. */
int page_put(struct page *page, const char *ink, int width, const char *text);
/* Ends the line, without the padding at its end. */
void page_end_line(struct page *page);
/* An indented label, and text that is wrapped beside it. */
void page_paragraph(struct page *page, const char *label, const char *text);

void story_of_finding(struct page *page, const struct report *report,
                      const struct finding *finding);
/* The same on one line. */
void story_in_brief(struct page *page, const struct report *report, const struct finding *finding);
