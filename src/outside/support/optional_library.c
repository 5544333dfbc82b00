#include "outside/support/optional_library.h"

#include "core/base/error.h"
#include "core/base/macros.h"

enum grapnel_status optional_library_open(const struct optional_library *wanted, void **library,
                                          struct grapnel_error *error)
{
    for (size_t i = 0; i < LENGTH_OF(wanted->sonames) && wanted->sonames[i]; i++)
        if ((*library = dlopen(wanted->sonames[i], RTLD_LAZY | RTLD_LOCAL)))
            return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot ", wanted->purpose, ": ", dlerror(), "\n", "install the package ",
                wanted->package);
}
