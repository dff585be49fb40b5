// One add of two tiny tensors through Berth's C API.

#include <berth/berth.h>

#include "timing.h"

static const berth_device* cpu;
static berth_tensor* input;
static berth_op* kept;

static void check(berth_error* error) {
  if (error != NULL) fail(berth_error_message(error));
}

static float add(const berth_op* op) {
  berth_tensor* const inputs[] = {input, input};
  berth_tensor* sum;
  check(berth_op_run(op, inputs, 2, &sum, 1, NULL));
  void* data;
  check(berth_tensor_data(sum, &data));
  const float last = ((const float*)data)[kCount - 1];
  berth_tensor_destroy(sum);
  return last;
}

static float add_with_kept_op(void) { return add(kept); }

static float add_with_new_op(void) {
  berth_op* op;
  check(berth_op_create(cpu, "add", NULL, 0, &op));
  const float last = add(op);
  berth_op_destroy(op);
  return last;
}

int main(void) {
  berth_context* context;
  check(berth_context_create(NULL, &context));
  cpu = berth_context_device(context, 0);
  check(berth_tensor_create(cpu, BERTH_FLOAT32, kShape, 2, kValues, sizeof(kValues), &input));
  check(berth_op_create(cpu, "add", NULL, 0, &kept));
  report(add_with_kept_op, add_with_new_op);
}
