/* Applies the rules of `grapnel cc` to a module of your own. Link the plugin for your LLVM, which is
 * LIBDIR/grapnel/grapnel-llvm-MAJOR.so, and libLLVM. */
#pragma once

#include <grapnel/error.h>

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `rules` has one rule per line. IR rules are applied at once; machine rules when this process generates the module's
 * code, for which its target must be set and initialised by now. After a failure the module may hold some calls. */
enum grapnel_status grapnel_instrument(LLVMModuleRef module, const char *rules, struct grapnel_error *error);

#ifdef __cplusplus
}
#endif
