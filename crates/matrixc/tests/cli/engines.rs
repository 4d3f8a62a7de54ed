//! What both engines promise about depth, memory and control flow.

use crate::Folder;

#[track_caller]
fn prints(program: &str, expected: &str) {
    Folder::with_program(program)
        .runs("")
        .for_each(|outcome| assert_eq!(outcome.printed(), expected, "{}", outcome.arguments));
}

#[test]
fn recursion_reaches_100000_levels() {
    prints(
        "input int n = 100000; fn down(int k) = if k == 0 then 0 else 1 + down(k - 1); output d = down(n);",
        "d = 100000\n",
    );
}

#[test]
fn endless_recursion_is_an_error_at_the_call_even_if_it_holds_arrays() {
    let program = "input vector x[500] = ones(500);\nfn down(vector v[n]) -> vector[n] = down(2 * v) + v;\noutput y = down(x);";
    Folder::with_program(program).runs("").for_each(|outcome| outcome.fails(1, &["p.mx:2:", "recursion"]));
}

#[test]
fn tail_calls_through_closures_use_no_stack() {
    prints(
        "input int n = 3000000;
         fn apply(f, int k) = f(k);
         fn down(int k) -> int = if k == 0 then 7 else apply(down, k - 1);
         output d = down(n);",
        "d = 7\n",
    );
}

#[test]
fn closures_chosen_at_run_time_keep_their_arrays() {
    prints(
        "input int n = 300000;
         vector v = {1, 2};
         fn after(f, vector w[2]) = fn(scalar x) => f(x + w[0]);
         let f = if n > 0 then fn(scalar x) => x + v[1] else fn(scalar x) => x;
         for i in 0..n { f = after(f, v); }
         v[0] = 100;
         output y = f(0) + v[0];",
        "y = 300102\n",
    );
}

/// Copying the array at each step would move terabytes.
#[test]
fn indexed_assignment_is_in_place() {
    prints(
        "input const n = 500000;
         vector v[n];
         for i in 1..n {
             let before = v;
             scalar previous = 0;
             if mod(i, 2) == 0 { previous = before[i - 1]; }
             if i > 0 { v[i] = v[i - 1] + 1 + 0 * previous; }
         }
         output last = v[n - 1];",
        "last = 499999\n",
    );
}

#[test]
fn exits_leave_nested_loops_with_their_values() {
    prints(
        "fn find(matrix A[m, n], scalar wanted) {
             vector seen[2];
             for i in 0..m {
                 for j in 0..n {
                     if A[i, j] < 0 { break; }
                     if A[i, j] == wanted { return seen; }
                     seen[0] += 1;
                 }
                 seen[1] += 1;
             }
             return -seen;
         }
         input matrix A[2, 3] = {{1, -1, 5}, {2, 3, 5}};
         output found = vcat(find(A, 5), find(A, 9));",
        "found = Vector<4>\n  [  3  1 -4 -2 ]\n",
    );
}

#[test]
fn an_array_too_large_for_memory_is_an_error_at_its_line() {
    let folder =
        Folder::with_program("input int k = 1;\nlet A = normal(k, 10000000, 10000000);\noutput x = det(A);");
    folder.runs("").for_each(|outcome| outcome.fails(1, &["p.mx:", "memory"]));
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    prints(&format!("input scalar x = 1; output y = x{};", " + x".repeat(9_999)), "y = 10000\n");
}
