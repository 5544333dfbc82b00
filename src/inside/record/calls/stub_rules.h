/* Lets the program's unwinder out of a call stub, after a fault or a signal there. Stubs lie near their module and in
 * no image, so this answers for them when the unwinder asks the loader. */
#pragma once

void stub_rules_start(void);
