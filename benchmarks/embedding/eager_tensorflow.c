// The same through TensorFlow's C API. Only the first call reads its result, since that is an extra step there.

#include <string.h>
#include <tensorflow/c/eager/c_api.h>

#include "timing.h"

// From c_api_experimental.h, which does not compile as C.
void TFE_OpReset(TFE_Op* op, const char* name, const char* device, TF_Status* status);

static TF_Status* status;
static TFE_Context* context;
static TFE_TensorHandle* input;
static TFE_Op* kept;

static void check(void) {
  if (TF_GetCode(status) != TF_OK) fail(TF_Message(status));
}

static float add(TFE_Op* op) {
  static float last;
  TFE_OpAddInput(op, input, status);
  TFE_OpAddInput(op, input, status);
  TFE_TensorHandle* sum;
  int count = 1;
  TFE_Execute(op, &sum, &count, status);
  check();
  if (last == 0) {
    TF_Tensor* resolved = TFE_TensorHandleResolve(sum, status);
    last = ((const float*)TF_TensorData(resolved))[kCount - 1];
    TF_DeleteTensor(resolved);
  }
  TFE_DeleteTensorHandle(sum);
  return last;
}

static float add_with_kept_op(void) {
  TFE_OpReset(kept, "AddV2", "", status);
  return add(kept);
}

static float add_with_new_op(void) {
  TFE_Op* op = TFE_NewOp(context, "AddV2", status);
  const float last = add(op);
  TFE_DeleteOp(op);
  return last;
}

int main(void) {
  status = TF_NewStatus();
  context = TFE_NewContext(TFE_NewContextOptions(), status);
  check();
  TF_Tensor* tensor = TF_AllocateTensor(TF_FLOAT, kShape, 2, sizeof(kValues));
  memcpy(TF_TensorData(tensor), kValues, sizeof(kValues));
  input = TFE_NewTensorHandle(tensor, status);
  kept = TFE_NewOp(context, "AddV2", status);
  check();
  report(add_with_kept_op, add_with_new_op);
}
