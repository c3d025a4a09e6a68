/* Debian builds XFOIL to stop at any division by zero, and with graphics off it makes a harmless one.
   Preloaded, this takes the place of the Fortran library's function that turns those traps on. */
void _gfortran_set_fpe(int traps) {}
