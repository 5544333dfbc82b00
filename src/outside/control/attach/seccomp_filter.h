/* Runs a seccomp filter, which is classic BPF. libseccomp writes filters but cannot run one. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

/* The verdict on `call`. The steps may be any bytes, though only those that the kernel accepts have a meaning. */
uint32_t seccomp_filter_run(const struct sock_filter *steps, size_t count, const struct seccomp_data *call);
