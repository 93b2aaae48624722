# Runs a case from inside the cluster, for a release named evalpipe with the trial broker and store.
#
#   kubectl create configmap my-case --from-file=my_case/
#   kubectl apply -f run-job.yaml
apiVersion: batch/v1
kind: Job
metadata: { name: my-run }
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: run
          image: evalpipe:local
          # With --run-id, a second try of the Job follows the same run.
          args: [run, /case, --model, openai/NAME, --run-id, my-run, --settings, /etc/evalpipe/inside.yaml]
          envFrom: [{ secretRef: { name: evalpipe } }]
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: case, mountPath: /case }
            - { name: settings, mountPath: /etc/evalpipe }
      volumes:
        - { name: case, configMap: { name: my-case } }
        - { name: settings, configMap: { name: evalpipe-client } }
