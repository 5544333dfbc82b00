#include "outside/report/threads_formats.h"

const struct format threads_formats[] = {
    {"text", threads_write_text},
    {"json", threads_write_json},
    {"matrix", threads_write_matrix},
    {"html", threads_write_html},
    {"pprof", threads_write_pprof},
    {"folded", threads_write_folded},
    {0},
};
