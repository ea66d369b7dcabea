#include "probe/cuda/check/freeing.h"

#include <pthread.h>
#include <utlist.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static fl_freeing *under_way;

void fl_freeing_begin(fl_freeing *freeing) {
    pthread_mutex_lock(&lock);
    LL_PREPEND(under_way, freeing);
    pthread_mutex_unlock(&lock);
}

void fl_freeing_end(fl_freeing *freeing) {
    pthread_mutex_lock(&lock);
    LL_DELETE(under_way, freeing);
    pthread_cond_broadcast(&ended);
    pthread_mutex_unlock(&lock);
}

void fl_freeing_await(uint64_t address, uint64_t size) {
    pthread_mutex_lock(&lock);
    for (const fl_freeing *f = under_way; f;) {
        if (f->address < address + size && address < f->address + f->size) {
            pthread_cond_wait(&ended, &lock);
            f = under_way;
        } else {
            f = f->next;
        }
    }
    pthread_mutex_unlock(&lock);
}
