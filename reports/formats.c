#include "reports/formats.h"

#include "reports/error.h"
#include "reports/files.h"
#include "reports/writers.h"

static void (*const writers[FORMAT_COUNT])(const struct report *, GString *) = {
    [FORMAT_JSON] = json_write,
};

bool report_write(const struct report *report, enum report_format format, const char *path,
                  GError **error) {
    if (!writers[format]) return fail_internal(error, "cannot write %s: no writer", path);
    g_autoptr(GString) document = g_string_new(NULL);
    writers[format](report, document);
    return file_replace(path, document, error);
}
