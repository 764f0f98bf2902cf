package config

// Agent configures the node daemon.
type Agent struct {
	Node string
}

func defaultAgent() Agent { return Agent{} }

func (a *Agent) settings() []setting {
	return []setting{
		{"agent.node", "node", text(&a.Node), "name of the node that the agent runs on"},
	}
}

// agentVariables maps flags to the variables that Joulie's agent reads. TARE_* wins over them.
var agentVariables = map[string]string{"node": "NODE_NAME"}
