// Runs a SavedModel through TensorFlow's C API, and prints when the first result came, the peak memory by then in
// KiB, and the median seconds of later runs.
//
// Usage: tensorflow_c FOLDER SECONDS OUTPUT_COUNT [NODE INDEX]... [NODE TYPE FILE RANK SIZE...]...
// The outputs come first and then the inputs, each with its elements in a file.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <tensorflow/c/c_api.h>
#include <time.h>

enum { kMaxTensors = 64, kMaxRank = 8, kMinRuns = 3, kMaxRuns = 100000 };

static void Check(TF_Status* status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

static double Now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int CompareDoubles(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// Takes a tensor's type, file, rank and sizes from the arguments.
static TF_Tensor* TakeTensor(char*** arguments) {
  const TF_DataType type = (TF_DataType)atoi(*(*arguments)++);
  FILE* file = fopen(*(*arguments)++, "rb");
  const int rank = atoi(*(*arguments)++);
  int64_t dims[kMaxRank];
  size_t size = TF_DataTypeSize(type);
  for (int i = 0; i < rank; ++i) {
    dims[i] = atoi(*(*arguments)++);
    size *= dims[i];
  }
  TF_Tensor* tensor = TF_AllocateTensor(type, dims, rank, size);
  if (file == NULL || fread(TF_TensorData(tensor), 1, size, file) != size) exit(1);
  fclose(file);
  return tensor;
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  const char* tag = "serve";
  TF_Session* session =
      TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, argv[1], &tag, 1, graph, NULL, status);
  Check(status);

  const int output_count = atoi(argv[3]);
  char** arguments = argv + 4;
  TF_Output outputs[kMaxTensors];
  for (int i = 0; i < output_count; ++i, arguments += 2) {
    outputs[i] = (TF_Output){TF_GraphOperationByName(graph, arguments[0]), atoi(arguments[1])};
  }
  TF_Output inputs[kMaxTensors];
  TF_Tensor* values[kMaxTensors];
  int input_count = 0;
  for (; *arguments != NULL; ++input_count) {
    inputs[input_count] = (TF_Output){TF_GraphOperationByName(graph, *arguments++), 0};
    values[input_count] = TakeTensor(&arguments);
  }

  static double times[kMaxRuns];
  double first_result = 0;
  int count = 0;
  for (; count <= kMinRuns || (count < kMaxRuns && Now() < first_result + atof(argv[2])); ++count) {
    TF_Tensor* results[kMaxTensors];
    const double start = Now();
    TF_SessionRun(session, NULL, inputs, values, input_count, outputs, results, output_count, NULL, 0, NULL, status);
    times[count] = Now() - start;
    Check(status);
    for (int i = 0; i < output_count; ++i) TF_DeleteTensor(results[i]);
    if (count > 0) continue;
    first_result = Now();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %ld ", first_result, usage.ru_maxrss);
  }
  qsort(times + 1, count - 1, sizeof(double), CompareDoubles);
  printf("%.9f\n", times[1 + (count - 1) / 2]);
  return 0;
}
