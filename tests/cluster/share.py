"""A tensor goes to a spawned child through CUDA's IPC."""

import torch


def fill(queue, done):
    queue.get().add_(2)
    torch.cuda.synchronize()
    done.put(True)


def share():
    context = torch.multiprocessing.get_context("spawn")
    queue, done = context.Queue(), context.Queue()
    child = context.Process(target=fill, args=(queue, done))
    child.start()
    data = torch.ones(1000, device="cuda")
    torch.cuda.synchronize()
    queue.put(data)
    done.get(timeout=50)
    child.join()
    print(data.sum().item())


if __name__ == "__main__":
    share()
