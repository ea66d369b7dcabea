/* snapshot.c: preloaded into an X client, it copies Xvfb's screen in place of closing the window.
 */
#include <stdlib.h>
#include <unistd.h>

__attribute__((visibility("default"))) unsigned xcb_destroy_window(void *connection,
                                                                   unsigned window);

unsigned xcb_destroy_window(void *connection, unsigned window) {
    (void)connection, (void)window;
    sleep(1); /* for the server to draw the last frame */
    if (system("tail -c 640000 Xvfb_screen0 >picture"))
        abort();
    return 0;
}
