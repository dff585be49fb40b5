// Runs any model once, on made-up inputs, and prints the start of each output.
//
//   cc run_model.c $(pkg-config --cflags --libs berth) -o run_model
//   ./run_model ../classifier.mlir

#include <berth/berth.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMaxRank = 64, kShownElements = 8 };

static void check(berth_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", berth_error_message(error));
  berth_error_destroy(error);
  exit(EXIT_FAILURE);
}

// A batch of one. Floats count up in tenths, and other types are zero.
static berth_tensor* make_input(const berth_device* device, const berth_tensor_spec* spec) {
  int64_t shape[kMaxRank];
  const int32_t rank = spec->rank < 0 ? 0 : spec->rank;
  for (int32_t i = 0; i < rank && i < kMaxRank; ++i) shape[i] = spec->shape[i] < 0 ? 1 : spec->shape[i];
  berth_tensor* tensor;
  check(berth_tensor_zeros(device, spec->dtype, shape, rank, &tensor));

  if (spec->dtype == BERTH_FLOAT32) {
    void* data;
    check(berth_tensor_data(tensor, &data));
    float* values = data;
    for (size_t i = 0; i < berth_tensor_byte_size(tensor) / sizeof(float); ++i) values[i] = (float)(i % 10) / 10;
  }
  return tensor;
}

static void print_output(const char* name, const berth_tensor* tensor) {
  printf("%s %s[", name, berth_dtype_name(berth_tensor_dtype(tensor)));
  for (int32_t i = 0; i < berth_tensor_rank(tensor); ++i) {
    printf("%s%" PRId64, i == 0 ? "" : ",", berth_tensor_shape(tensor)[i]);
  }
  printf("]:");

  if (berth_tensor_dtype(tensor) == BERTH_FLOAT32) {
    void* data;
    check(berth_tensor_data(tensor, &data));
    const float* values = data;
    const size_t count = berth_tensor_byte_size(tensor) / sizeof(float);
    for (size_t i = 0; i < count && i < kShownElements; ++i) printf(" %g", values[i]);
  }
  printf("\n");
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s MODEL\n", argv[0]);
    return 2;
  }
  berth_context* context;
  check(berth_context_create(NULL, &context));
  const berth_device* cpu = berth_context_device(context, 0);

  berth_model* model;
  check(berth_model_load(cpu, argv[1], NULL, &model));
  for (size_t i = 0; i < berth_model_warning_count(model); ++i) {
    fprintf(stderr, "warning: %s\n", berth_error_message(berth_model_warning(model, i)));
  }
  const berth_signature* signature;
  check(berth_model_find_signature(model, NULL, &signature));

  const size_t input_count = berth_signature_input_count(signature);
  const size_t output_count = berth_signature_output_count(signature);
  berth_tensor** inputs = calloc(input_count + output_count + 1, sizeof(berth_tensor*));
  if (inputs == NULL) return EXIT_FAILURE;
  berth_tensor** outputs = inputs + input_count;

  for (size_t i = 0; i < input_count; ++i) inputs[i] = make_input(cpu, berth_signature_input(signature, i));
  check(berth_signature_run(signature, inputs, input_count, outputs, output_count, NULL));
  for (size_t i = 0; i < output_count; ++i) print_output(berth_signature_output(signature, i)->name, outputs[i]);

  for (size_t i = 0; i < input_count + output_count; ++i) berth_tensor_destroy(inputs[i]);
  free(inputs);
  berth_model_destroy(model);
  berth_context_destroy(context);
  return EXIT_SUCCESS;
}
