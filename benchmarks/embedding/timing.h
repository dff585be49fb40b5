// What the two programs share: the tensor, and how a call is timed.
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kCount = 4, kRounds = 21, kCallsPerRound = 10000 };
static const int64_t kShape[] = {2, 2};
static const float kValues[kCount] = {1, 2, 3, 4};

static void fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(EXIT_FAILURE);
}

// `add` adds the tensor to itself and returns the last element of the sum.
static double microseconds_per_call(float (*add)(void), int calls) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i = 0; i < calls; ++i) {
    if (add() != 2 * kValues[kCount - 1]) fail("the sum is wrong");
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  return ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / calls;
}

static int compare(const void* a, const void* b) {
  const double difference = *(const double*)a - *(const double*)b;
  return (difference > 0) - (difference < 0);
}

static double median_microseconds(float (*add)(void)) {
  double rounds[kRounds];
  for (int i = 0; i < kRounds; ++i) rounds[i] = microseconds_per_call(add, kCallsPerRound);
  qsort(rounds, kRounds, sizeof(double), compare);
  return rounds[kRounds / 2];
}

static void* do_nothing(void* argument) { return argument; }

static void report(float (*with_kept_op)(void), float (*with_new_op)(void)) {
  // Locks and reference counts are cheaper in a process that has never had a second thread, and few real ones are so.
  pthread_t thread;
  if (pthread_create(&thread, NULL, do_nothing, NULL) != 0) fail("cannot start a thread");
  pthread_join(thread, NULL);

  printf("  first call    %9.3f us\n", microseconds_per_call(with_kept_op, 1));
  printf("  op kept       %9.3f us\n", median_microseconds(with_kept_op));
  printf("  op made anew  %9.3f us\n", median_microseconds(with_new_op));
}
