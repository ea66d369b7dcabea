"""Two ranks for torchrun, over gloo on one GPU: train.py GUILTY_RANK, or -1 for none."""

import sys

import torch
import torch.distributed as dist


def train(guilty):
    dist.init_process_group("gloo")
    table = torch.ones(1000, 8, device="cuda")
    for step in range(4):
        row = 1000 if (dist.get_rank(), step) == (guilty, 2) else step
        total = table[torch.tensor([row], device="cuda")].sum().cpu()
        dist.all_reduce(total)
    dist.destroy_process_group()


if __name__ == "__main__":
    train(int(sys.argv[1]))
