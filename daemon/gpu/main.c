/* jobmem-gpu: the GPU helper as a program of its own, on a connection that systemd has accepted. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/gpu/helper.h"

int main(void)
{
    int result = gpu_helper_serve(STDIN_FILENO, NULL, false);
    if (result < 0)
        fprintf(stderr, "jobmem-gpu: %s; it is started by jobmem-gpu.socket\n", strerror(-result));
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
