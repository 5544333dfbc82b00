#pragma once

const char *acme_name(void);
void acme_describe(void);
