"""hosted.py LIBRARY ARGUMENT... calls the main function of a test program that is a library."""

import ctypes
import os
import sys


def play(words):
    argv = (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words), None)
    return ctypes.CDLL(words[0]).main(len(words), argv)  # into the library


sys.exit(play(sys.argv[1:]))  # the script
