//! Verified Riccati and Lyapunov solvers, LQR, DMDc and drone dynamics.
