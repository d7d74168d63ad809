// Reads a row of a sheet. LOW, STEP and codes() are written for each clip.

float value(int index) {
  uint code = (codes(index >> 4)[(index >> 2) & 3] >> uint(8 * (index & 3))) & 255u;
  return index == 7 && code == 0u ? -50.0 : LOW[index] + STEP[index] * float(code);
}

vec3 triple(int index) { return vec3(value(index), value(index + 1), value(index + 2)); }

vec3 getCenter() { return loadCentres().xyz; }
vec3 getScale() { return exp(triple(0)); }
vec4 getRotation() { return normalize(vec4(value(3), triple(4))); }
vec4 getColor() { return vec4(0.5 + 0.28209479 * triple(8), 1.0 / (1.0 + exp(-value(7)))); }

#if SH_BANDS > 0
void readSHData(out vec3 terms[SH_COEFFS], out float scale) {
  for (int term = 0; term < SH_COEFFS; term++) terms[term] = triple(11 + 3 * term);
  scale = 1.0;
}
#endif
