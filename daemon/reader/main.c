/* jobmem-reader: the reader as a program of its own. It holds capabilities, so it links none of the
 * daemon's libraries for the store and the event loop. */
#include <unistd.h>

#include "daemon/reader/helper.h"

int main(void)
{
    return reader_main(STDIN_FILENO, NULL);
}
