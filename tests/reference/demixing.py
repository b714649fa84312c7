"""Whitening, spatial updates and projection back. W is (bins, sources, channels)."""

import numpy as np
import scipy.linalg

NOISE = 1e-6


def whiten(x):
    left, _, right = np.linalg.svd(x.swapaxes(0, 1).astype(complex), full_matrices=False)
    return (left @ right).swapaxes(0, 1) * np.sqrt(x.shape[2])


def identity(x):
    return np.tile(np.eye(len(x), dtype=complex), (x.shape[1], 1, 1))


def demix(w, x):
    return (w @ x.swapaxes(0, 1)).swapaxes(0, 1)


def power(w, x):
    return abs(demix(w, x)) ** 2 + NOISE * (abs(w) ** 2).sum(axis=2).T[:, :, None]


def covariances(x, weights):
    outer = np.einsum("mij,kij->ijmk", x, x.conj()) + NOISE * np.eye(len(x))
    return np.einsum("nij,ijmk->nimk", np.broadcast_to(weights, x.shape), outer) / x.shape[2]


def ip(w, u):
    for n in range(len(u)):
        column = np.linalg.inv(w @ u[n])[:, :, n]
        norm = np.einsum("im,imk,ik->i", column.conj(), u[n], column).real
        w[:, n] = column.conj() / np.sqrt(norm)[:, None]


def ip2(w, u):
    size = len(u)
    for pair in ([n, (n + 1) % size] for n in range(size if size > 2 else 1)):
        for i in range(len(w)):
            p = [np.linalg.inv(w[i] @ u[n, i])[:, pair] for n in pair]
            z = [p_k.conj().T @ u[n, i] @ p_k for p_k, n in zip(p, pair, strict=True)]
            vectors = scipy.linalg.eigh(*z)[1][:, ::-1].T
            for n, p_k, z_k, h in zip(pair, p, z, vectors, strict=True):
                w[i, n] = (p_k @ h).conj() / np.sqrt((h.conj() @ z_k @ h).real)


def iss(w, u):
    for k in range(len(u)):
        row = w[:, k].copy()
        own = np.einsum("im,nimk,ik->in", row, u, row.conj()).real
        v = np.einsum("inm,nimk,ik->in", w, u, row.conj()) / own
        v[:, k] = 1 - own[:, k] ** -0.5
        w -= v[:, :, None] * row[:, None]


RULES = {"ip": ip, "ip2": ip2, "iss": iss}


def paths(w, x, mixture):
    """a_1n as (sources, bins, 1), by least squares from the outputs to the first microphone."""
    return (mixture[0][:, None] @ np.linalg.pinv(demix(w, x).swapaxes(0, 1))).transpose(2, 0, 1)


def images(w, x, mixture):
    return paths(w, x, mixture) * demix(w, x)


def iva(mixture, n_iter, rule="ip", exponent=0.5):
    x, w = whiten(mixture), identity(mixture)
    for _ in range(n_iter):
        RULES[rule](w, covariances(x, power(w, x).mean(axis=1, keepdims=True) ** -exponent))
    return images(w, x, mixture)
