add_executable(crash_kernel_loader ../tests/programs/guest_kexec.c)
target_link_options(crash_kernel_loader PRIVATE -static)
