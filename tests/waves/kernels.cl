// Each constant is a tag: test_clang.py lists the mode of the instruction that takes it.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

static float add_up(float x) {
#pragma STDC FENV_ROUND FE_UPWARD
  return x + 301.0f;
}

__attribute__((noinline)) static float scale_down(float x) {
#pragma STDC FENV_ROUND FE_DOWNWARD
  return x * 303.0f;
}

double add_toward_zero(double x) {
#pragma STDC FENV_ROUND FE_TOWARDZERO
  return x + 305.0;
}

kernel void arms(global volatile int *choices, global volatile float *data) {
  int choice = choices[get_global_id(0)];
  data += 8 * get_global_id(0);
  float x = data[1];
  if (choice & 1) x = add_up(x);
  if (!(choice & 1)) x = x * 307.0f;
  switch (choice >> 1 & 3) {
    case 0: x = scale_down(x); break;
    case 1: x = sqrt(x); break;
    case 2: x = add_up(x) / data[2]; break;
  }
  data[1] = x + 309.0f;
}

kernel void loops(global volatile int *choices, global volatile float *data, global volatile double *wide) {
  choices += 4 * get_global_id(0);
  data += 8 * get_global_id(0);
  float invariant = data[1], x = data[2];
  for (int i = 0; i < 4; i++) {
    int choice = choices[i];
    if (choice % 8 == 0) return;
    while (choices[i] & 1) data[3] = add_up(invariant);
    if (choice & 2) continue;
    x = x < invariant ? scale_down(x) : x + 311.0f;
    wide[1] = add_toward_zero(wide[2]) * 313.0;
    data[4] = (float)(choice / (choices[1] | 1));
  }
  data[1] = x;
}
